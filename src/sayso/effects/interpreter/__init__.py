"""The abstract interpreter, which analyzes a bash script without executing it."""
