/* batches.h: jobs gathered into batches. A batch is a cluster, an owner's clusters of one name, or a DAG with
 * all beneath it. */
#pragma once

#include "classad/reader.h"

/* All that is read of a job. None but ProcId and JobStatus differs within a cluster, so that rows fold. */
#define BATCH_READS                                                                                 \
    "ClusterId ProcId JobStatus Owner JobBatchName QDate JobUniverse TotalSubmitProcs DAGManJobId " \
    "DAGNodeName DAG_NodesDone DAG_NodesTotal JobMaterializeNextProcId"

struct batches;

/* "has_whole_clusters" says that a job that is missing has finished, and was not merely left out. */
struct batches *batches_new(bool has_whole_clusters);
void batches_free(struct batches *batches);
DEFINE_CLEANUP(struct batches *, batches_free)

/* A classad_visitor, whose context is the batches. Jobs come in order of id, and may be folded. */
bool batches_add(struct classad *job, void *context);
bool batches_have_held_jobs(const struct batches *batches);
size_t batches_longest_owner(const struct batches *batches);
/* Visits an ad for each batch, with QDate, BatchOwner, BatchName, BatchIds and, unless they are zero,
 * BatchDone, BatchRunning, BatchIdle, BatchHeld and BatchTotal. */
void batches_visit(struct batches *batches, classad_visitor *visit, void *context);
