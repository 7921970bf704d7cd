// A made-up chip, in the layout of GPUPerfAPI's tables.
constexpr std::array kEvents = {
    GpaHardwareCounterDesc{15, "TA0_BUSY", "TA0", ""},
    GpaHardwareCounterDesc{33, "TA0_FETCHES", "TA0", ""},
    GpaHardwareCounterDesc{15, "TA1_BUSY", "TA1", ""},
    GpaHardwareCounterDesc{33, "TA1_FETCHES", "TA1", ""},
    GpaHardwareCounterDesc{15, "TA2_BUSY", "TA2", ""},
    GpaHardwareCounterDesc{33, "TA2_FETCHES", "TA2", ""},
    GpaHardwareCounterDesc{15, "TA3_BUSY", "TA3", ""},
    GpaHardwareCounterDesc{33, "TA3_FETCHES", "TA3", ""},
};
