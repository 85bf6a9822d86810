//! How much of its capacity the process uses, and what it has refused for want of more.

use postern_application::capacity::Capacity;
use postern_domain::capacity::Overload;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

#[derive(Default)]
pub(crate) struct CapacityMetrics {
    open_files: Gauge,
    open_files_limit: Gauge,
    buffered_bytes: Gauge,
    buffered_bytes_limit: Gauge,
    overloads: Family<[(&'static str, &'static str); 1], Counter>,
}

impl CapacityMetrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        for (name, help, gauge) in [
            ("open_files", "Open files and sockets", &metrics.open_files),
            ("open_files_limit", "The most files that may be open", &metrics.open_files_limit),
            ("buffered_bytes", "Large requests and replies in flight", &metrics.buffered_bytes),
            ("buffered_bytes_limit", "The budget for those", &metrics.buffered_bytes_limit),
        ] {
            registry.register(name, help, gauge.clone());
        }
        let help = "Requests and calls refused because a capacity was reached";
        registry.register("overloads", help, metrics.overloads.clone());
        // A counter that first appears at 1 shows no increase.
        for overload in Overload::ALL {
            metrics.overloads.get_or_create(&[("limit", overload.label())]).inc_by(0);
        }
        metrics
    }

    pub fn count(&self, overload: Overload) {
        self.overloads.get_or_create(&[("limit", overload.label())]).inc();
    }

    pub fn measure(&self, capacity: &Capacity) {
        let Capacity { bounds, request_bytes, reply_bytes, .. } = capacity;
        if let Ok(files) = std::fs::read_dir("/dev/fd") {
            self.open_files.set(files.count() as i64);
        }
        self.open_files_limit.set(bounds.open_files as i64);
        self.buffered_bytes.set((request_bytes.used() + reply_bytes.used()) as i64);
        self.buffered_bytes_limit.set((bounds.request_bytes + bounds.reply_bytes) as i64);
    }
}
