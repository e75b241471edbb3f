"""What a collection holds, without labels: its clusters, their names, and a map."""
