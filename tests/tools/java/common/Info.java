package rig;

import java.util.List;
import org.elasticsearch.Build;
import org.elasticsearch.action.*;
import org.elasticsearch.action.support.*;
import org.elasticsearch.client.internal.node.NodeClient;
import org.elasticsearch.cluster.service.ClusterService;
import org.elasticsearch.common.io.stream.StreamOutput;
import org.elasticsearch.common.util.concurrent.EsExecutors;
import org.elasticsearch.injection.guice.Inject;
import org.elasticsearch.rest.*;
import org.elasticsearch.rest.action.RestToXContentListener;
import org.elasticsearch.tasks.Task;
import org.elasticsearch.transport.TransportService;
import org.elasticsearch.xcontent.*;

/** GET /. It is an action under the real one's name, so that security judges it alike. */
public class Info extends TransportAction<Info.Request, Info.Response> {
    static final ActionType<Response> TYPE = new ActionType<>("cluster:monitor/main");

    private final ClusterService cluster;

    @Inject
    public Info(TransportService transport, ActionFilters filters, ClusterService cluster) {
        super(TYPE.name(), filters, transport.getTaskManager(), EsExecutors.DIRECT_EXECUTOR_SERVICE);
        this.cluster = cluster;
    }

    protected void doExecute(Task task, Request request, ActionListener<Response> done) {
        done.onResponse(new Response(cluster.getClusterName().value(), cluster.state().metadata().clusterUUID()));
    }

    public static class Request extends ActionRequest {
        public ActionRequestValidationException validate() {
            return null;
        }
    }

    public static class Response extends ActionResponse implements ToXContentObject {
        private final String name, uuid;

        Response(String name, String uuid) {
            this.name = name;
            this.uuid = uuid;
        }

        public void writeTo(StreamOutput out) {
            TransportAction.localOnly();
        }

        public XContentBuilder toXContent(XContentBuilder json, Params params) throws java.io.IOException {
            json.startObject().field("cluster_name", name).field("cluster_uuid", uuid);
            json.startObject("version").field("number", Build.current().version()).field("build_flavor", "default").endObject();
            return json.endObject();
        }
    }

    static class Rest extends BaseRestHandler {
        public String getName() {
            return "info";
        }

        public List<Route> routes() {
            return List.of(new Route(RestRequest.Method.GET, "/"), new Route(RestRequest.Method.HEAD, "/"));
        }

        protected RestChannelConsumer prepareRequest(RestRequest request, NodeClient client) {
            return channel -> client.execute(TYPE, new Request(), new RestToXContentListener<>(channel));
        }
    }
}
