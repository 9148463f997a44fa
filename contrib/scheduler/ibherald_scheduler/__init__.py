"""What ibherald-slurm and ibherald-kubernetes are made of. It runs on Python 3.6 and later."""
