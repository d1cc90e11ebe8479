"""The paper's simulation study."""
