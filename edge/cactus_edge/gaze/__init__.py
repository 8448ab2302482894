"""The attentional gaze tracker (Calafut, "Attentional Based Multiple-Object Tracking"): follows what it is shown."""
