// A made-up chip, in the layout of GPUPerfAPI's tables.
void Update(GpaDerivedCounters& c)
{
    static constexpr std::array kHardwareCounters = {1733, 1833, 1933, 2033};
    c.UpdateAsicSpecificDerivedCounter("TexFetches", kHardwareCounters, "0,1,2,3,sum4,(2),*");
}
