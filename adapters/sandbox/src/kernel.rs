//! Reading the kernel's restrictions on namespaces.

use std::fs;

use postern_domain::sandbox::KernelSettings;

/// The line of `/proc/self/status` for a process under a seccomp filter.
const SECCOMP_FILTER_LINE: &str = "Seccomp:\t2";

pub(crate) fn settings() -> KernelSettings {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    KernelSettings {
        apparmor_restriction: sysctl("kernel/apparmor_restrict_unprivileged_userns"),
        unprivileged_clone: sysctl("kernel/unprivileged_userns_clone"),
        max_user_namespaces: sysctl("user/max_user_namespaces"),
        has_seccomp_filter: status.lines().any(|line| line == SECCOMP_FILTER_LINE),
    }
}

fn sysctl(path: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/sys/{path}")).ok()?;
    text.trim().parse().ok()
}
