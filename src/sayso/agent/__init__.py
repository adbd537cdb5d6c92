"""`sayso chat`: a small coding agent, and the worked example of embedding sayso. Start with `conversation.py`."""
