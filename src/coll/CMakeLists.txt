starling_layer(
  coll
  allgather.cpp allreduce.cpp alltoall.cpp barrier.cpp broadcast.cpp exchange.cpp forms.cpp gather.cpp hierarchy.cpp
  intent.cpp logbook.cpp reduce.cpp reduce_scatter.cpp reduction_tree.cpp routine.cpp scan.cpp scatter.cpp
  USES message)
starling_join_sources(starling_coll)
