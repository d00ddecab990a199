"""Long work that leaves the window alive: the job, and a file for each kind of work."""
