"""What every request passes through, whichever protocol it speaks."""
