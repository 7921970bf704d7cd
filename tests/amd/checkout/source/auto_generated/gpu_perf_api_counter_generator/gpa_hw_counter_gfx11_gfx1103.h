static constexpr std::array asics_supported = { GDT_CUT };
