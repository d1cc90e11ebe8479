"""From a survey to its findings: the pipeline, the schemes of draws, and what the replicates agree on."""
