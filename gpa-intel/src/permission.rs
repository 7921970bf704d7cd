//! Whether Linux lets this process read an Intel GPU's counters.

/// The settings with which the i915 and xe kernel drivers keep counters from ordinary users.
const PARANOID: [&str; 2] = ["dev.i915.perf_stream_paranoid", "dev.xe.observation_paranoid"];
/// `CAP_SYS_ADMIN` and `CAP_PERFMON`, either of which overrides those settings.
const PRIVILEGES: u64 = 1 << 21 | 1 << 38;

/// What to do, if the kernel keeps this process from the counters.
pub fn missing_permission() -> Option<String> {
    let setting = forbidding(|path| std::fs::read_to_string(path).ok())?;
    Some(format!("this user may not read the GPU's counters: run `sysctl {setting}=0` as root"))
}

/// The kernel setting that keeps this process from the counters, if one does.
fn forbidding(read: impl Fn(&str) -> Option<String>) -> Option<&'static str> {
    let status = read("/proc/self/status").unwrap_or_default();
    let held = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let held = held.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let is_set = |setting: &&str| {
        read(&format!("/proc/sys/{}", setting.replace('.', "/"))).is_some_and(|v| v.trim() != "0")
    };
    PARANOID.into_iter().find(is_set).filter(|_| held & PRIVILEGES == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_privileged_process_is_not_forbidden() {
        let on = |capabilities: &str, paranoid: &str| {
            forbidding(|path| match path {
                "/proc/self/status" => Some(format!("Name:\tgpa\nCapEff:\t{capabilities}\n")),
                "/proc/sys/dev/i915/perf_stream_paranoid" => Some(format!("{paranoid}\n")),
                _ => None,
            })
        };
        assert_eq!(on("0000000000000000", "1"), Some(PARANOID[0]));
        assert_eq!(on("0000000000000000", "0"), None);
        assert_eq!(on("0000004000000000", "1"), None);
    }
}
