package rig;

import java.util.*;
import org.elasticsearch.action.ActionListener;
import org.elasticsearch.action.datastreams.*;
import org.elasticsearch.action.support.*;
import org.elasticsearch.action.support.master.*;
import org.elasticsearch.client.internal.node.NodeClient;
import org.elasticsearch.cluster.*;
import org.elasticsearch.cluster.block.*;
import org.elasticsearch.cluster.health.ClusterHealthStatus;
import org.elasticsearch.cluster.metadata.*;
import org.elasticsearch.cluster.service.ClusterService;
import org.elasticsearch.common.Strings;
import org.elasticsearch.common.io.stream.Writeable;
import org.elasticsearch.common.util.concurrent.EsExecutors;
import org.elasticsearch.core.TimeValue;
import org.elasticsearch.injection.guice.Inject;
import org.elasticsearch.rest.*;
import org.elasticsearch.rest.action.RestToXContentListener;
import org.elasticsearch.tasks.Task;
import org.elasticsearch.transport.TransportService;

import static org.elasticsearch.rest.RestRequest.Method.*;

/** The three _data_stream calls. The requests, the replies and the work itself are the core's own. */
public class DataStreams extends BaseRestHandler {
    private static final TimeValue PATIENCE = TimeValue.THIRTY_SECONDS;

    public String getName() {
        return "data_streams";
    }

    public List<Route> routes() {
        var named = "/_data_stream/{name}";
        return List.of(new Route(GET, "/_data_stream"), new Route(GET, named), new Route(PUT, named), new Route(DELETE, named));
    }

    protected RestChannelConsumer prepareRequest(RestRequest request, NodeClient client) {
        var name = request.param("name", "*");
        var names = Strings.splitStringByCommaToArray(name);
        if (request.method() == PUT) {
            var create = new CreateDataStreamAction.Request(PATIENCE, PATIENCE, name);
            return channel -> client.execute(CreateDataStreamAction.INSTANCE, create, new RestToXContentListener<>(channel));
        }
        if (request.method() == DELETE) {
            var delete = new DeleteDataStreamAction.Request(PATIENCE, names);
            delete.indicesOptions(IndicesOptions.fromRequest(request, delete.indicesOptions()));
            return channel -> client.execute(DeleteDataStreamAction.INSTANCE, delete, new RestToXContentListener<>(channel));
        }
        var get = new GetDataStreamAction.Request(PATIENCE, names);
        get.indicesOptions(IndicesOptions.fromRequest(request, get.indicesOptions()));
        return channel -> client.execute(GetDataStreamAction.INSTANCE, get, new RestToXContentListener<>(channel));
    }

    private abstract static class OnMaster<R extends MasterNodeRequest<R>> extends AcknowledgedTransportMasterNodeAction<R> {
        OnMaster(String name, TransportService transport, ClusterService cluster, ActionFilters filters, Writeable.Reader<R> reader) {
            super(name, transport, cluster, transport.getThreadPool(), filters, reader, EsExecutors.DIRECT_EXECUTOR_SERVICE);
        }

        protected ClusterBlockException checkBlock(R request, ClusterState state) {
            return state.blocks().globalBlockedException(ClusterBlockLevel.METADATA_WRITE);
        }
    }

    public static class Create extends OnMaster<CreateDataStreamAction.Request> {
        private final MetadataCreateDataStreamService service;

        @Inject
        public Create(TransportService transport, ClusterService cluster, ActionFilters filters, MetadataCreateDataStreamService service) {
            super(CreateDataStreamAction.NAME, transport, cluster, filters, CreateDataStreamAction.Request::new);
            this.service = service;
        }

        protected void masterOperation(Task task, CreateDataStreamAction.Request request, ClusterState state, ActionListener<AcknowledgedResponse> done) {
            service.createDataStream(Module.creation(request.getName(), PATIENCE), done);
        }
    }

    public static class Delete extends OnMaster<DeleteDataStreamAction.Request> {
        private final IndexNameExpressionResolver resolver;

        @Inject
        public Delete(TransportService transport, ClusterService cluster, ActionFilters filters, IndexNameExpressionResolver resolver) {
            super(DeleteDataStreamAction.NAME, transport, cluster, filters, DeleteDataStreamAction.Request::new);
            this.resolver = resolver;
        }

        protected void masterOperation(Task task, DeleteDataStreamAction.Request request, ClusterState state, ActionListener<AcknowledgedResponse> done) {
            clusterService.submitUnbatchedStateUpdateTask("delete data streams", new AckedClusterStateUpdateTask(PATIENCE, PATIENCE, done) {
                public ClusterState execute(ClusterState current) {
                    return Module.without(current, Set.copyOf(Module.streams(resolver, current, request)));
                }
            });
        }
    }

    public static class Get extends TransportAction<GetDataStreamAction.Request, GetDataStreamAction.Response> {
        private final ClusterService cluster;
        private final IndexNameExpressionResolver resolver;

        @Inject
        public Get(TransportService transport, ClusterService cluster, ActionFilters filters, IndexNameExpressionResolver resolver) {
            super(GetDataStreamAction.NAME, filters, transport.getTaskManager(), EsExecutors.DIRECT_EXECUTOR_SERVICE);
            this.cluster = cluster;
            this.resolver = resolver;
        }

        protected void doExecute(Task task, GetDataStreamAction.Request request, ActionListener<GetDataStreamAction.Response> done) {
            var state = cluster.state();
            ActionListener.completeWith(done, () -> new GetDataStreamAction.Response(Module.streams(resolver, state, request).stream()
                .sorted(Comparator.comparing(DataStream::getName))
                .map(stream -> new GetDataStreamAction.Response.DataStreamInfo(stream, stream.isFailureStoreExplicitlyEnabled(),
                    ClusterHealthStatus.GREEN, Module.template(state, stream), null, null, Map.of(), true, null,
                    stream.getIndexMode() == null ? "standard" : stream.getIndexMode().getName()))
                .toList()));
        }
    }
}
