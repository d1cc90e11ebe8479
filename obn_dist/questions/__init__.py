"""Effects, queries and rankings, each asked of the best network and of the replicates."""
