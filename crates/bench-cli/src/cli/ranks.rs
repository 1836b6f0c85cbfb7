//! The processes that `mpirun` or `srun` started.

use graph_core::Group;

use crate::JobError;

/// Where launchers say how many processes there are, and how many on this machine.
const SIZES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_SIZE", "SLURM_STEP_NUM_TASKS"];
const LOCAL_SIZES: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

fn first_set(variables: &[&str]) -> usize {
    variables.iter().find_map(|name| std::env::var(name).ok()?.parse().ok()).unwrap_or(1).max(1)
}

/// The number of processes that were started together.
pub fn launched() -> usize {
    first_set(&SIZES)
}

/// How many of them share this machine's memory.
pub fn on_this_machine() -> usize {
    first_set(&LOCAL_SIZES)
}

/// Does `job` in the group of all the processes. One that fails leaves without a word to the others,
/// who may be waiting for it, and the launcher then ends them.
pub fn together<T, E: From<JobError>>(
    job: impl FnOnce(&dyn Group) -> Result<T, E>,
) -> Result<T, E> {
    match launched() {
        1 => job(&graph_core::Alone),
        #[cfg(feature = "mpi")]
        _ => world::run(job),
        #[cfg(not(feature = "mpi"))]
        count => {
            let advice = "build it with `--features mpi`, or run one process";
            Err(JobError::Mismatch(format!(
                "{count} processes were started, but this ahat has no MPI; {advice}"
            ))
            .into())
        }
    }
}

#[cfg(feature = "mpi")]
mod world {
    use graph_core::Group;
    use mpi::{
        Count, Threading,
        collective::SystemOperation,
        datatype::{Partition, PartitionMut},
        topology::SimpleCommunicator,
        traits::{Communicator, CommunicatorCollectives},
    };
    use signal_hook::{consts::SIGTERM, iterator::Signals};

    use crate::JobError;

    struct World {
        rank: usize,
        size: usize,
    }

    pub(super) fn run<T, E: From<JobError>>(
        job: impl FnOnce(&dyn Group) -> Result<T, E>,
    ) -> Result<T, E> {
        // Any thread may be the one that samples, but only one at a time.
        let started = mpi::initialize_with_threading(Threading::Serialized)
            .filter(|(_, given)| *given >= Threading::Serialized);
        let (universe, _) = started.ok_or_else(|| {
            JobError::Mismatch("this MPI cannot be called from threads; use Open MPI".into())
        })?;
        let world = World {
            rank: universe.world().rank() as usize,
            size: universe.world().size() as usize,
        };
        if world.size != super::launched() {
            return Err(JobError::Mismatch("the processes have not found each other; start them with mpirun, or srun --mpi=pmix".into()).into());
        }
        if let Some(mut signals) = (world.rank == 0).then(|| Signals::new([SIGTERM]).ok()).flatten()
        {
            std::thread::spawn(move || {
                signals.forever().next();
                crate::cli::tell(
                    "error: the job was stopped, as it is when one of its processes dies; with --save, --resume goes on from the last epoch",
                );
                std::process::exit(1);
            });
        }
        let result = job(&world);
        if result.is_err() {
            std::mem::forget(universe);
        }
        result
    }

    /// The lengths of some pieces, and where each starts.
    fn pieces(lengths: &[usize]) -> (Vec<Count>, Vec<Count>) {
        let count = |values: usize| Count::try_from(values).expect("a batch has under 2³¹ values");
        let starts = (0..lengths.len()).map(|piece| count(lengths[..piece].iter().sum()));
        (lengths.iter().copied().map(count).collect(), starts.collect())
    }

    impl Group for World {
        fn rank(&self) -> usize {
            self.rank
        }

        fn size(&self) -> usize {
            self.size
        }

        fn exchange(
            &self,
            (sent, of_sent): (&[u32], &[usize]),
            (received, of_received): (&mut [u32], &[usize]),
        ) {
            let [ours, theirs] = [of_sent, of_received].map(pieces);
            let (sent, mut received) = (
                Partition::new(sent, ours.0, ours.1),
                PartitionMut::new(received, theirs.0, theirs.1),
            );
            SimpleCommunicator::world().all_to_all_varcount_into(&sent, &mut received);
        }

        fn sum(&self, values: &mut [f32]) {
            SimpleCommunicator::world().all_reduce_into(
                &values.to_vec()[..],
                values,
                SystemOperation::sum(),
            );
        }
    }
}
