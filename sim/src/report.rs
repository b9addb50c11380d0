//! What a finished run measured.

/// Totals over all waves of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub waves: u64,
    /// Instructions executed, with waits, delays and clauses.
    pub instructions: u64,
    pub valu: u64,
    pub salu: u64,
    pub vmem: u64,
    pub smem: u64,
    /// With parameter loads.
    pub lds: u64,
    pub exports: u64,
    pub branches: u64,
    /// Cycles that the waves would take, each alone on a SIMD. For comparing schedules, not for predicting time.
    pub cycles: u64,
    /// The part of `cycles` spent waiting for memory.
    pub memory_stalls: u64,
    /// The part of `cycles` spent waiting for ALU results.
    pub alu_stalls: u64,
}

impl std::ops::AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.waves += other.waves;
        self.instructions += other.instructions;
        self.valu += other.valu;
        self.salu += other.salu;
        self.vmem += other.vmem;
        self.smem += other.smem;
        self.lds += other.lds;
        self.exports += other.exports;
        self.branches += other.branches;
        self.cycles += other.cycles;
        self.memory_stalls += other.memory_stalls;
        self.alu_stalls += other.alu_stalls;
    }
}
