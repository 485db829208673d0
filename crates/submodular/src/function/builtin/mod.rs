//! The built-in submodular functions. Each is an [`Oracle`](super::Oracle) whose constructor validates its data.
//!
//! | Function | Type | Monotone |
//! |---|---|---|
//! | Σ wᵢ over S | [`Modular`] | If no weight is negative |
//! | The weight of the edges or arcs that leave S | [`Cut`] | No |
//! | Weighted coverage, concave over features, budget-additive, saturated coverage | [`ConcaveOverFeatures`] | Yes |
//! | Σᵢ max sᵢⱼ over j in S | [`FacilityLocation`] | Yes |
//! | Similarity to all, less redundancy within S | [`GraphCut`] | Up to a redundancy of ½ |
//! | log det(I + K) on S | [`LogDet`] | Yes |

mod concave;
mod cut;
mod facility_location;
mod features;
mod graph_cut;
mod log_det;
mod modular;

pub use concave::ConcaveOverFeatures;
pub use cut::Cut;
pub use facility_location::FacilityLocation;
pub(crate) use facility_location::NearPairs;
pub(crate) use features::Curve;
pub use features::Features;
pub use graph_cut::GraphCut;
pub use log_det::LogDet;
pub use modular::Modular;
