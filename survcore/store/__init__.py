"""Files that outlive a process: the model file and the container it is written in."""
