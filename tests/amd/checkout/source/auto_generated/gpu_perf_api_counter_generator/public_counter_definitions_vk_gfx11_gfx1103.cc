// A variant that changes nothing.
