"""One module for each family of operations. A detector yields detections; it never decides a verdict."""
