package rig;

import java.util.Set;
import org.elasticsearch.cluster.metadata.DataStream;
import org.elasticsearch.features.*;

/** The core diverts documents to a failure store only where a module announces that it may. */
public class Features implements FeatureSpecification {
    public Set<NodeFeature> getFeatures() {
        return Set.of(DataStream.DATA_STREAM_FAILURE_STORE_FEATURE);
    }
}
