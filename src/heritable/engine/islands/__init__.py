"""Several searches that run apart and exchange their best members now and then.

The coordinator keeps each island's state as bytes. A worker takes it up, searches for a moment
and sends it back, so a result cannot depend on where that happens, and a lost worker costs little.
"""
