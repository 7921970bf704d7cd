// A stand-in for Intel's Metrics Library. Only the driver calls that, so it need only be there.
