"""What the runs of a workflow show together: verdicts, causes over time, trends and costs."""
