//! Why bubblewrap makes no sandbox on a machine, and how to mend that.

/// What the kernel says of its restrictions. A setting that it does not have is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelSettings {
    /// The sysctl `kernel.apparmor_restrict_unprivileged_userns`.
    pub apparmor_restriction: Option<u64>,
    /// The sysctl `kernel.unprivileged_userns_clone`.
    pub unprivileged_clone: Option<u64>,
    /// The sysctl `user.max_user_namespaces`.
    pub max_user_namespaces: Option<u64>,
    /// Whether this process runs under a seccomp filter, as one in a container does.
    pub has_seccomp_filter: bool,
}

/// What keeps bubblewrap from working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxCause {
    NotInstalled,
    AppArmor,
    UnprivilegedCloneOff,
    NamespaceLimit,
    Container,
    Unknown,
}

impl SandboxCause {
    /// Tells the cause from what bubblewrap printed. Several restrictions make it say only that it
    /// got no namespace, and then the kernel's settings decide.
    pub fn of(printed: &str, kernel: KernelSettings) -> Self {
        let says = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
        // AppArmor lets the namespace be made, and then denies every privilege within it.
        if says(&["setting up uid map: Permission denied", "Failed RTM_NEWADDR"]) {
            return Self::AppArmor;
        }
        if says(&["ENOSPC", "max_user_namespaces"]) {
            return Self::NamespaceLimit;
        }
        // Docker's AppArmor profile forbids mounts, and its masked paths forbid a new `/proc`.
        if says(&["Failed to make / slave", "Can't mount proc"]) {
            return Self::Container;
        }
        if says(&["new namespace"]) {
            return Self::denying_namespaces(kernel);
        }
        Self::Unknown
    }

    fn denying_namespaces(kernel: KernelSettings) -> Self {
        if kernel.max_user_namespaces == Some(0) {
            Self::NamespaceLimit
        } else if kernel.unprivileged_clone == Some(0) {
            Self::UnprivilegedCloneOff
        } else if kernel.has_seccomp_filter {
            Self::Container
        } else if kernel.apparmor_restriction == Some(1) {
            Self::AppArmor
        } else {
            Self::Unknown
        }
    }

    /// The cause and its fix, for the operator.
    pub fn advice(self) -> &'static str {
        match self {
            Self::NotInstalled => "Where steps run, install bubblewrap and allow user namespaces.",
            Self::AppArmor => {
                "AppArmor denies it user namespaces, as Ubuntu does since 24.04. To allow them for \
                bwrap alone, write `abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) \
                { userns, }` to /etc/apparmor.d/bwrap and run `systemctl reload apparmor`. To \
                allow them for all, set the sysctl kernel.apparmor_restrict_unprivileged_userns=0."
            }
            Self::UnprivilegedCloneOff => {
                "The kernel gives user namespaces to root alone. Set the sysctl \
                kernel.unprivileged_userns_clone=1."
            }
            Self::NamespaceLimit => {
                "The kernel's limit on namespaces is zero or used up. Raise the sysctl \
                user.max_user_namespaces, such as to 15000."
            }
            Self::Container => {
                "The container or service around Postern forbids namespaces or mounts. With \
                Docker, set security_opt to seccomp=unconfined, apparmor=unconfined and \
                systempaths=unconfined. With systemd, lift RestrictNamespaces, SystemCallFilter \
                and ProtectKernelTunables."
            }
            Self::Unknown => "Where steps run, allow user namespaces and mounts within them.",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{SandboxCause::*, *};

    /// How three releases of bubblewrap say that the kernel refused.
    const REFUSALS: [&str; 3] = [
        "bwrap: Creating new namespace failed: Operation not permitted",
        "bwrap: No permissions to create new namespace, likely because the kernel does not allow \
        non-privileged user namespaces.",
        "bwrap: No permissions to create a new namespace, likely because the kernel does not allow \
        non-privileged user namespaces.",
    ];

    #[test]
    fn some_messages_name_their_cause() {
        for (printed, cause) in [
            ("bwrap: setting up uid map: Permission denied", AppArmor),
            ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", AppArmor),
            (
                "bwrap: Creating new namespace failed: nesting depth or \
                /proc/sys/user/max_*_namespaces exceeded (ENOSPC)",
                NamespaceLimit,
            ),
            ("bwrap: Failed to make / slave: Permission denied", Container),
            ("bwrap: Can't mount proc on /newroot/proc: Operation not permitted", Container),
            ("bwrap: execvp /bin/sh: No such file or directory", Unknown),
        ] {
            let hardened = KernelSettings { unprivileged_clone: Some(0), ..Default::default() };
            assert_eq!(SandboxCause::of(printed, hardened), cause, "{printed}");
        }
    }

    #[test]
    fn the_kernels_settings_explain_a_bare_refusal() {
        let open = KernelSettings {
            apparmor_restriction: Some(0),
            unprivileged_clone: Some(1),
            max_user_namespaces: Some(15000),
            has_seccomp_filter: false,
        };
        let ubuntu = KernelSettings { apparmor_restriction: Some(1), ..open };
        for (kernel, cause) in [
            (open, Unknown),
            (KernelSettings::default(), Unknown),
            (ubuntu, AppArmor),
            (KernelSettings { has_seccomp_filter: true, ..ubuntu }, Container),
            (KernelSettings { unprivileged_clone: Some(0), ..open }, UnprivilegedCloneOff),
            (KernelSettings { max_user_namespaces: Some(0), ..open }, NamespaceLimit),
        ] {
            for printed in REFUSALS {
                assert_eq!(SandboxCause::of(printed, kernel), cause, "{printed} {kernel:?}");
            }
        }
    }
}
