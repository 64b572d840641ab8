keywords! {
    /// A predefined, read-only register. `Envreg`, `Pm`, `Pm64` and `ReservedSmemOffset` are numbered families.
    SpecialRegister {
        Tid "%tid", Ntid "%ntid", Ctaid "%ctaid", Nctaid "%nctaid", Laneid "%laneid", Warpid "%warpid",
        Nwarpid "%nwarpid", Smid "%smid", Nsmid "%nsmid", Gridid "%gridid",
        IsExplicitCluster "%is_explicit_cluster", Clusterid "%clusterid", Nclusterid "%nclusterid",
        ClusterCtaid "%cluster_ctaid", ClusterNctaid "%cluster_nctaid", ClusterCtarank "%cluster_ctarank",
        ClusterNctarank "%cluster_nctarank",
        LanemaskEq "%lanemask_eq", LanemaskLe "%lanemask_le", LanemaskLt "%lanemask_lt", LanemaskGe "%lanemask_ge",
        LanemaskGt "%lanemask_gt",
        Clock "%clock", ClockHi "%clock_hi", Clock64 "%clock64", Globaltimer "%globaltimer",
        GlobaltimerLo "%globaltimer_lo", GlobaltimerHi "%globaltimer_hi",
        ReservedSmemOffsetBegin "%reserved_smem_offset_begin", ReservedSmemOffsetEnd "%reserved_smem_offset_end",
        ReservedSmemOffsetCap "%reserved_smem_offset_cap", TotalSmemSize "%total_smem_size",
        AggrSmemSize "%aggr_smem_size", DynamicSmemSize "%dynamic_smem_size", CurrentGraphExec "%current_graph_exec",
        PerCtaMemoryOffset "%perctamemoryoffset", PerCtaMemorySize "%perctamemorysize",
        LocalityDomainId "%locality_domain_id", LocalityDomainSupplementalSm "%locality_domain_supplemental_sm",
        Envreg "%envreg<32>", Pm "%pm<8>", Pm64 "%pm<8>_64", ReservedSmemOffset "%reserved_smem_offset_<2>",
    }
}

impl SpecialRegister {
    /// The register that `name` spells, or the family it is a member of.
    #[inline]
    pub fn classify(name: &str) -> Option<SpecialRegister> {
        let bytes = name.as_bytes();
        // Nearly every name asked about is like `%r12` or `%rd3`.
        if bytes.len() < 4 || bytes[0] != b'%' || bytes[2].is_ascii_digit() {
            return None;
        }
        let member = |stem: &str, suffix: &str, count: u32| {
            let number = name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(suffix));
            number.and_then(|number| number.parse::<u32>().ok()).is_some_and(|number| number < count)
        };
        if member("%pm", "", 8) {
            Some(SpecialRegister::Pm)
        } else if member("%pm", "_64", 8) {
            Some(SpecialRegister::Pm64)
        } else if bytes[3].is_ascii_digit() {
            None
        } else if member("%envreg", "", 32) {
            Some(SpecialRegister::Envreg)
        } else if member("%reserved_smem_offset_", "", 2) {
            Some(SpecialRegister::ReservedSmemOffset)
        } else {
            SpecialRegister::from_name(name)
        }
    }
}
