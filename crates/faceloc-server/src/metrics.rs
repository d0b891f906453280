//! The counts that Prometheus reads. No label has any of a client's text.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result,
    TextEncoder, exponential_buckets,
};

/// The buckets of time start at a millisecond, and double until they pass a minute.
const FIRST_BUCKET_SECONDS: f64 = 0.001;
const BUCKETS: usize = 17;

pub struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    seconds: HistogramVec,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let requests = Opts::new("faceloc_requests_total", "Requests that were answered.");
        let requests = IntCounterVec::new(requests, &["endpoint", "status"])?;
        let help = "The time from a request's headers to its answer.";
        let seconds = HistogramOpts::new("faceloc_request_duration_seconds", help)
            .buckets(exponential_buckets(FIRST_BUCKET_SECONDS, 2.0, BUCKETS)?);
        let seconds = HistogramVec::new(seconds, &["endpoint"])?;
        let registry = Registry::new();
        registry.register(Box::new(requests.clone()))?;
        registry.register(Box::new(seconds.clone()))?;
        Ok(Self {
            registry,
            requests,
            seconds,
        })
    }

    pub fn count(&self, endpoint: &str, status: StatusCode, time: Duration) {
        let requests = self
            .requests
            .with_label_values(&[endpoint, status.as_str()]);
        requests.inc();
        let seconds = self.seconds.with_label_values(&[endpoint]);
        seconds.observe(time.as_secs_f64());
    }

    /// The counts so far, and some `gauges` of this moment, in Prometheus's format.
    pub fn to_text(&self, gauges: &Gauges) -> Result<String> {
        let mut families = self.registry.gather();
        families.extend(gauges.0.gather());
        TextEncoder::new().encode_to_string(&families)
    }
}

/// Values that hold at the moment at which they are asked for.
#[derive(Default)]
pub struct Gauges(Registry);

impl Gauges {
    pub fn add(&self, name: &str, help: &str, value: usize) -> Result<()> {
        let gauge = IntGauge::new(name, help)?;
        gauge.set(value as i64);
        self.register(gauge).map(drop)
    }

    /// Adds a gauge that the caller then sets for each value of its `labels`.
    pub fn add_labelled(&self, name: &str, help: &str, labels: &[&str]) -> Result<IntGaugeVec> {
        self.register(IntGaugeVec::new(Opts::new(name, help), labels)?)
    }

    fn register<T: Collector + Clone + 'static>(&self, gauge: T) -> Result<T> {
        self.0.register(Box::new(gauge.clone()))?;
        Ok(gauge)
    }
}
