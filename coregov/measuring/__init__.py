"""Running a subject, and measuring it."""
