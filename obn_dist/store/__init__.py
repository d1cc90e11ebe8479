"""Result folders: where they live, whose they are, and what they hold."""
