"""`sayso diff`: whether a new policy permits a call that the old one did not."""
