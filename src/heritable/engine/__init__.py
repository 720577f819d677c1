"""The one loop of ask, evaluate and tell, with stopping, history and progress."""
