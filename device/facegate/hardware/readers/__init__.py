"""Card readers and keypads: Wiegand, USB and OSDP."""
