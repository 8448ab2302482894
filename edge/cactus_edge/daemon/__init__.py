"""`cactus run`: a thread for each camera, and one each for the log, MQTT, JSON Lines and the page. Linux only."""
