"""Rankings, profiles, growth and timing noise: functions of a run's tables."""
