"""The Python front end: a cheap outline says where statements are, and LibCST says what they mean."""
