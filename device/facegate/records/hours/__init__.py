"""When people may enter: schedules, groups' hours, visitors' passes and couriers' codes."""
