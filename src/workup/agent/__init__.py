"""From an issue to candidate patches: finding the code, asking the model and reading its replies."""
