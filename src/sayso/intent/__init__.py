"""Natural language to restrictions and authorizations. It has no access to the workspace or the session."""
