"""The optional model that classifies the calls about which auto mode is uncertain."""
