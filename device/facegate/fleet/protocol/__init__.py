"""What hub and door say to each other, how it is sealed, and what each keeps of a pairing."""
