"""What the graph says about the question, with the reasons."""
