"""The dispatcher process, which notices what has become due and tells the workers."""
