// A made-up chip, in the layout of GPUPerfAPI's tables.
#include <array>

constexpr std::array kHwVkGroupsGfx11Data = {
    GpaCounterGroupDesc{0, "CPF", 0, 1000, 2, 0}, // from 0
    GpaCounterGroupDesc{1, "SQG0", 0, 100, 2, 0}, // from 1000
    GpaCounterGroupDesc{2, "SQG1", 1, 100, 2, 0}, // from 1100
    GpaCounterGroupDesc{3, "SQG_PS0", 0, 100, 2, 0}, // from 1200
    GpaCounterGroupDesc{4, "SQG_PS1", 1, 100, 2, 0}, // from 1300
    GpaCounterGroupDesc{5, "SQG_CS0", 0, 100, 2, 0}, // from 1400
    GpaCounterGroupDesc{6, "SQG_CS1", 1, 100, 2, 0}, // from 1500
    GpaCounterGroupDesc{7, "GDS", 0, 100, 2, 0}, // from 1600
    GpaCounterGroupDesc{8, "TA0", 0, 100, 2, 0}, // from 1700
    GpaCounterGroupDesc{9, "TA1", 1, 100, 2, 0}, // from 1800
    GpaCounterGroupDesc{10, "TA2", 2, 100, 2, 0}, // from 1900
    GpaCounterGroupDesc{11, "TA3", 3, 100, 2, 0}, // from 2000
    GpaCounterGroupDesc{12, "GL2C0", 0, 100, 4, 0}, // from 2100
    GpaCounterGroupDesc{13, "GL2C1", 1, 100, 4, 0}, // from 2200
    GpaCounterGroupDesc{14, "SQWGP0", 0, 100, 2, 0}, // from 2300
    GpaCounterGroupDesc{15, "GPUTime", 0, 6, 3, 0}, // from 2400
    /* GpaCounterGroupDesc{16, "Unused", 0, 100, 2, 0}, */
};
GpaSqCounterGroupDesc kHwVkSqGroupsGfx11[] = {
    {1, 0, kSqAll}, {2, 1, kSqAll}, {3, 0, kSqPs}, {4, 1, kSqPs}, {5, 0, kSqCs}, {6, 1, kSqCs}, {14, 0, kSqAll},
};
unsigned int kHwVkSqIsolatedGroupsGfx11[] = {8, 9, 10, 11};
