"""What traces say: where two versions diverged, whether a retry was safe, what an agent did."""
