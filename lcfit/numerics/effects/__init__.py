"""What sessions and the task's own conditions add to each score, apart from learning."""
