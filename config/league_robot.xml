<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS profile of every robot at a tournament: unicast only, on the team's addresses.
     Copy it, and replace 172.16.63.* with the addresses that the league assigns to you. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>league_udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>16777216</receiveBufferSize>
      <non_blocking_send>true</non_blocking_send>
      <!-- The largest number of ROS processes on one computer. -->
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <!-- Only the interfaces with these addresses are used and announced. -->
      <interfaceWhiteList>
        <address>127.0.0.1</address>
        <address>172.16.63.1</address>
        <address>172.16.63.2</address>
        <address>172.16.63.3</address>
        <address>172.16.63.4</address>
        <address>172.16.63.5</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="league" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>league_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <!-- Any unicast locator suppresses the default multicast group, 239.255.0.1. -->
        <metatrafficUnicastLocatorList>
          <locator><udpv4/></locator>
        </metatrafficUnicastLocatorList>
        <!-- A robot only answers the base station, and never discovers another robot. -->
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
