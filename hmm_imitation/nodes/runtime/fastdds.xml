<?xml version="1.0" encoding="UTF-8"?>
<!-- The Fast DDS transport of our nodes, which load it by themselves. Another process gets it
     through FASTRTPS_DEFAULT_PROFILES_FILE (FASTDDS_DEFAULT_PROFILES_FILE after Jazzy).

     There is no shared-memory transport: a process that is killed while it holds the mutex of a
     shared-memory port blocks every send of its peers for a second. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>hmm_imitation_udp</transport_id>
      <type>UDPv4</type>
      <!-- Room for whole frames. Linux caps it at net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
      <!-- A send to a host that has dropped off the network must not block control. -->
      <non_blocking_send>true</non_blocking_send>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="hmm_imitation" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>hmm_imitation_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
