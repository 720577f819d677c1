"""The ways to move points and scores: in this process, on workers, or by whole islands."""
