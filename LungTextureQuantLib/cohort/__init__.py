"""Work across subjects: training models, and reproducing papers."""
