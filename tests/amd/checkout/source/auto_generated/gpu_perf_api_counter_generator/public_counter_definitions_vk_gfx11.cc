// A made-up chip, in the layout of GPUPerfAPI's tables.
void Define(GpaDerivedCounters& c)
{
    {
        static constexpr std::array kHardwareCounters = {2400};
        c.DefineDerivedCounter("GPUTime", "Timing", "Time.", kGpaDataTypeFloat64, kGpaUsageTypeNanoseconds, true, false, kHardwareCounters, "0,TS_FREQ,/,(1000000000),*", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2404};
        c.DefineDerivedCounter("ExecutionStart", "Timing", "Start.", kGpaDataTypeFloat64, kGpaUsageTypeNanoseconds, true, false, kHardwareCounters, "0,TS_FREQ,/,(1000000000),*", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2400, 24, 0};
        c.DefineDerivedCounter("BusyTime", "Timing", "Time, \"busy\" // or not" " (50%).", kGpaDataTypeFloat64, kGpaUsageTypeNanoseconds, true, false, kHardwareCounters, "0,TS_FREQ,/,(1000000000),*,1,*,2,/", "");
    }
    {
        static constexpr std::array kHardwareCounters = {42};
        c.DefineDerivedCounter("Runs", "Test", "Runs.", kGpaDataTypeUint64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2343};
        c.DefineDerivedCounter("Instructions", "Test", "Instructions.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1};
        c.DefineDerivedCounter("Streamed", "Test", "Only streamed.", kGpaDataTypeFloat64, kGpaUsageTypeItems, false, false, kHardwareCounters, "0", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1004, 1104};
        c.DefineDerivedCounter("Waves", "Cores", "Waves.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,+", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1204, 1304};
        c.DefineDerivedCounter("PSWaves", "Cores", "Waves.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,+", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1404, 1504};
        c.DefineDerivedCounter("CSWaves", "Cores", "Waves.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,+", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1004, 1104};
        c.DefineDerivedCounter("WavesPerSimd", "Cores", "Waves.", kGpaDataTypeFloat64, kGpaUsageTypeRatio, true, false, kHardwareCounters, "0,1,+,NUM_SIMDS,/", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1715, 1815, 1915, 2015};
        c.DefineDerivedCounter("TexBusyCycles", "Texture", "Cycles.", kGpaDataTypeFloat64, kGpaUsageTypeCycles, true, false, kHardwareCounters, "0,1,2,3,max4", "");
    }
    {
        static constexpr std::array kHardwareCounters = {1732, 1832, 1932, 2032};
        c.DefineDerivedCounter("TexFetches", "Texture", "Fetches.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,2,3,sum4", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2103, 2203};
        c.DefineDerivedCounter("L2CacheRequestCount", "Memory", "Requests.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,sum2", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2103, 2203, 2107, 2207};
        c.DefineDerivedCounter("L2CacheHitCount", "Memory", "Hits.", kGpaDataTypeFloat64, kGpaUsageTypeItems, true, false, kHardwareCounters, "0,1,sum2,2,3,sum2,-", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2109, 2209};
        c.DefineDerivedCounter("FetchSize", "Memory", "Reads.", kGpaDataTypeFloat64, kGpaUsageTypeBytes, true, false, kHardwareCounters, "0,1,sum2,(32),*", "");
    }
    {
        static constexpr std::array kHardwareCounters = {2108, 2208};
        c.DefineDerivedCounter("WriteSize", "Memory", "Writes.", kGpaDataTypeFloat64, kGpaUsageTypeBytes, true, false, kHardwareCounters, "0,1,sum2,(64),*", "");
    }
}
